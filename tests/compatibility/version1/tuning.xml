<?xml version="1.0"?>
<tuning version="1">
  <tuning_version type="integer">1</tuning_version>
  <devices type="list">
    <item>
      <name>host</name>
      <vendor />
      <kind>host</kind>
      <driver>0.1.0</driver>
      <start_seconds type="real">0</start_seconds>
      <launch_seconds type="real">0</launch_seconds>
      <usual>
        <pass />
        <kernels />
        <tile_doublings type="integer">0</tile_doublings>
        <seconds type="real">0</seconds>
      </usual>
      <passes type="list">
        <item>
          <pass>improc.threshold: computing pixels</pass>
          <kernels />
          <tile_doublings type="integer">0</tile_doublings>
          <seconds type="real">4.830052579811635e-09</seconds>
        </item>
        <item>
          <pass>improc.threshold: counting</pass>
          <kernels />
          <tile_doublings type="integer">0</tile_doublings>
          <seconds type="real">1.5926374068586662e-10</seconds>
        </item>
      </passes>
    </item>
    <item>
      <name>pthread-skylake-avx512-AMD EPYC</name>
      <vendor>AuthenticAMD</vendor>
      <kind>cpu</kind>
      <driver>3.1+debian</driver>
      <start_seconds type="real">0.053079929</start_seconds>
      <launch_seconds type="real">6.1682e-05</launch_seconds>
      <usual>
        <pass />
        <kernels />
        <tile_doublings type="integer">0</tile_doublings>
        <seconds type="real">0</seconds>
      </usual>
      <passes type="list">
        <item>
          <pass>improc.threshold: computing pixels</pass>
          <kernels />
          <tile_doublings type="integer">0</tile_doublings>
          <seconds type="real">2.5333216043921455e-11</seconds>
        </item>
        <item>
          <pass>improc.threshold: counting</pass>
          <kernels />
          <tile_doublings type="integer">0</tile_doublings>
          <seconds type="real">6.198980205235304e-11</seconds>
        </item>
      </passes>
    </item>
  </devices>
</tuning>

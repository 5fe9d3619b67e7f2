<operation version="1" name="lab.spread" summary="The local standard deviation and mean">
  <kernel halo="radius" group="16,8"/>
  <output name="deviation" dtype="float32" summary="The standard deviation of each window"/>
  <output name="mean" summary="Its mean, in the input's type"/>
  <parameter name="radius" type="integer" default="2" minimum="1" maximum="16" unit="pixels"
             summary="How far the window reaches"/>
</operation>

<?xml version="1.0"?>
<parameters version="1">
  <z-a>0</z-a>
  <z-b>400</z-b>
  <z>100,250.5</z>
  <mirror-b>x</mirror-b>
  <differential>true</differential>
  <frame-size>8x4</frame-size>
</parameters>

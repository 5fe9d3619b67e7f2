<pipeline version="1" summary="Every element of version 1">
  <variable name="offset" default="3" summary="What is added"/>
  <read name="raw" file="${input}" select="y=0:2" axes="YX"/>
  <step name="raised" operation="improc.add" from="raw" value="${offset}"/>
  <step name="mask" operation="improc.threshold" from="image=raised">
    <level>7</level>
  </step>
  <step name="figures" operation="improc.statistics" from="raised"/>
  <write from="mask.mask" file="${output}/${stem}_mask.tif" compression="deflate"/>
  <print from="figures"/>
</pipeline>

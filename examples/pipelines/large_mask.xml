<pipeline version="1" summary="Masks the bright parts of an image of any size">
  <variable name="dark" default="100" summary="The camera's offset"/>
  <variable name="sigma" default="2" summary="The width of the blur"/>
  <variable name="level" default="2000" summary="The least brightness of an object, or otsu"/>

  <read name="raw" file="${input}"/>
  <step name="signal" operation="improc.subtract" from="raw" value="${dark}"/>
  <step name="smooth" operation="improc.gaussian" from="signal" sigma="${sigma}"/>
  <step name="mask" operation="improc.threshold" from="smooth" level="${level}"/>
  <write from="mask" file="${output}/${stem}_mask.tif" tiff-tile="256"/>
</pipeline>

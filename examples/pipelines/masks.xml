<!-- plenor run masks.xml pictures/ -o masks -->
<pipeline version="1">
  <variable name="sigma" default="2" summary="The width of the blur"/>

  <read name="raw" file="${input}"/>
  <step name="smooth" operation="improc.gaussian" from="raw" sigma="${sigma}"/>
  <step name="mask" operation="improc.threshold" from="smooth" level="otsu"/>
  <write from="mask" file="${output}/${stem}_mask.png"/>
</pipeline>

<!-- plenor run nuclei.xml stacks/ -o results -->
<pipeline version="1" summary="Finds, parts and measures the nuclei in each stack">
  <variable name="sigma" default="1.5" summary="The blur within a plane, in pixels"/>
  <variable name="sigma_z" default="0.7" summary="The blur across planes"/>
  <variable name="level" default="otsu" summary="A number, otsu, li or triangle"/>
  <variable name="smallest" default="50" summary="The least volume to keep, in voxels"/>

  <read name="raw" file="${input}"/>
  <step name="smooth" operation="improc.gaussian" from="raw" _3d="true"
        sigma="${sigma}" sigma-z="${sigma_z}"/>
  <step name="mask" operation="improc.threshold" from="smooth" _3d="true" level="${level}"/>
  <step name="solid" operation="improc.fill" from="mask"/>
  <step name="parts" operation="improc.split" from="solid" _3d="true"/>
  <step name="nuclei" operation="improc.select" from="parts" min-area="${smallest}"/>
  <step name="table" operation="improc.measure" from="nuclei raw"/>

  <write from="nuclei" file="${output}/${stem}_labels.tif"/>
  <write from="table" file="${output}/nuclei.csv"/>
</pipeline>

<!-- plenor run stereo_cloud.xml FOLDER_OF_SCENES -o clouds
     Each scene is a folder that holds left.png, right.png and calib.txt. -->
<pipeline version="1" summary="From a stereo pair to a coloured point cloud">
  <variable name="calib" default="calib.txt" summary="The name of a scene's calibration"/>
  <variable name="method" default="sgm" summary="sgm or sad"/>

  <read name="left" file="${input}/left.png"/>
  <read name="right" file="${input}/right.png"/>
  <step name="match" operation="stereo.match" from="left right" method="${method}"
        calib="${input}/${calib}"/>
  <step name="points" operation="stereo.cloud" from="match color=match.left" unit="m"/>
  <write from="match.picture" file="${output}/${stem}_disparity.png"/>
  <write from="points" file="${output}/${stem}.ply"/>
</pipeline>

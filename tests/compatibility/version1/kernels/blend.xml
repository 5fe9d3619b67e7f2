<operation version="1" name="kept.blend" summary="Blends a row's pixels with another image">
  <details>Every element of version 1.</details>
  <stencil halo="reach,0" border="replicate"/>
  <input name="image" summary="Read beside each pixel"/>
  <input name="other" summary="Read at each pixel"/>
  <output name="blend" dtype="float32" summary="Their weighted sum"/>
  <parameter name="reach" type="integer" default="1" minimum="0" maximum="4" unit="pixels"/>
  <parameter name="gain" default="0.5" above="0" summary="Of the other image"/>
  <parameter name="weights" type="reals" default="1,2"/>
  <parameter name="side" choices="left,right" default="right"/>
  <parameter name="negate" type="flag"/>
  <example shape="5,7" dtype="uint16" reach="2"/>
  <agreement rule="relative" bound="1e-6"/>
</operation>

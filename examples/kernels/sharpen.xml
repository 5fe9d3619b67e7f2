<operation version="1" name="lab.sharpen" summary="Sharpens by an unsharp mask">
  <stencil halo="radius"/>
  <parameter name="radius" type="integer" default="1" minimum="1" maximum="10" unit="pixels"
             summary="How far the mean reaches"/>
  <parameter name="amount" default="1" minimum="0" summary="The strength"/>
</operation>

<operation version="1" name="lab.gamma" summary="Brightens or darkens by a power law">
  <point/>
  <parameter name="exponent" default="0.5" above="0" summary="Below 1 brightens"/>
  <parameter name="white" default="255" above="0" summary="The value that stays as it is"/>
</operation>

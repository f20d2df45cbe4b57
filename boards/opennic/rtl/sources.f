opennic_pkg.sv
on_chip_memory.sv
frame_memory.sv
frame_sizer.sv
register_bridge.sv
opennic_direction.sv
opennic_plugin.sv

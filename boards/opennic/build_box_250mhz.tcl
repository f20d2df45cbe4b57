# Adds the plugin's sources to the shell's project. The shell's build.tcl runs this in this folder,
# among its own variables, so ours stay inside a lambda.
apply {{} {
    set root [file normalize ../..]
    foreach name {titrator_regs_pkg titrator_regs opennic_regs_pkg opennic_regs} {
        set source $root/build/opennic/registers/$name.sv
        if {![file exists $source]} {
            error "$source is missing. Run `make opennic` in $root first."
        }
        read_verilog -sv [list $source]
    }
    foreach folder [list $root/rtl $root/boards/opennic/rtl] {
        set listing [open $folder/sources.f]
        foreach name [read $listing] {
            if {![string match link/* $name]} {
                read_verilog -sv [list $folder/$name]
            }
        }
        close $listing
    }
    # It needs the clocks, which the shell's own constraints define.
    read_xdc -unmanaged [list $root/boards/opennic/divided_clock.xdc]
    set_property PROCESSING_ORDER LATE [get_files divided_clock.xdc]
    set_property USED_IN_SYNTHESIS false [get_files divided_clock.xdc]
}}

# Whatever crosses to or from the divided clock is synchronized, or stands still while it is read.
# So the skew between the clocks need not count. With no divider there is no such clock.
foreach burette_pin [get_pins -quiet -hierarchical -filter {NAME =~ *divided_clock_buffer/O}] {
    set burette_clock [get_clocks -of_objects $burette_pin]
    foreach burette_other [get_clocks -of_objects [get_nets {axis_aclk* axil_aclk*}]] {
        set_max_delay -datapath_only -from $burette_clock -to $burette_other 4.0
        set_max_delay -datapath_only -from $burette_other -to $burette_clock 4.0
    }
}

# The shell runs this file. The plugin needs no crossbar, nor any other of Vivado's IP.

// The shell reads this file. The plugin decodes the box's addresses itself, in register_bridge.

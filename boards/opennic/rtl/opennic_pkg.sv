// A beat of the shell's 250 MHz streams, and an access to one of the plugin's register blocks.
package opennic_pkg;
  localparam int DataWidth = 512;
  localparam int WordBytes = DataWidth / 8;

  typedef logic [15:0] size_t;  // of a whole frame, in bytes

  typedef struct packed {
    size_t                size;
    logic                 last;
    logic [WordBytes-1:0] keep;
    logic [DataWidth-1:0] data;
  } beat_t;

  // AXI4-Lite with whole words, whose responses are taken at once.
  typedef struct packed {
    logic        awvalid;
    logic        wvalid;
    logic        arvalid;
    logic [9:0]  address;
    logic [31:0] wdata;
  } request_t;

  typedef struct packed {
    logic        awready;
    logic        wready;
    logic        arready;
    logic        bvalid;
    logic        rvalid;
    logic [31:0] rdata;
  } response_t;
endpackage

// A register on each port of `KERNEL, so that a router times the paths through its ports too.
module shell (
    input  logic         clock,
    input  logic [211:0] in_i,
    output logic [ 66:0] out_o
);
  logic reset, start_port, done_port, in_TVALID, in_TREADY, out_TVALID, out_TREADY;
  logic [`BEAT_BITS-1:0] in_TDATA, out_TDATA;
  logic [63:0] timeout_ns;
  logic [31:0] first_tag;
  logic [15:0] threshold_bytes, first_sequence;
  logic [7:0] generation_size, repair_count;

  `KERNEL kernel (.*);

  always_ff @(posedge clock) begin
    {reset, start_port, in_TVALID, out_TREADY, in_TDATA, timeout_ns, first_tag, threshold_bytes,
     first_sequence, generation_size, repair_count} <= in_i;
    out_o <= {done_port, in_TREADY, out_TVALID, out_TDATA};
  end
endmodule

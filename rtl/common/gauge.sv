// The packets and bytes that one part of a block holds now.
module gauge
  import burette_pkg::*;
#(
    parameter int ByteBits = 32
) (
    input logic clk_i,
    input logic rst_i,

    input  logic                add_i,
    input  charge_t             add_bytes_i,
    input  logic                remove_i,
    input  charge_t             remove_bytes_i,
    output address_t            packets_o,
    output logic [ByteBits-1:0] bytes_o,

    input  logic   reg_clk_i,
    input  logic   snapshot_i,
    output tally_t snapshot_o
);
  typedef logic signed [$bits(charge_t):0] change_t;

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      packets_o <= '0;
      bytes_o   <= '0;
    end else if (add_i || remove_i) begin
      automatic change_t change = (add_i ? change_t'(add_bytes_i) : '0) -
                                  (remove_i ? change_t'(remove_bytes_i) : '0);
      packets_o <= stepped(packets_o, add_i, remove_i);
      bytes_o   <= bytes_o + ByteBits'(change);
    end
  end

  always_ff @(posedge reg_clk_i) begin
    if (snapshot_i) snapshot_o <= '{packets: 64'(packets_o), bytes: 64'(bytes_o)};
  end
endmodule

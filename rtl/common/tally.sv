// Counts packets and bytes of several kinds, one packet a cycle. The counters wrap.
module tally
  import burette_pkg::*;
#(
    parameter int Kinds = 1
) (
    input logic clk_i,
    input logic rst_i,

    input logic                                   count_i,
    input logic [(Kinds>1?$clog2(Kinds) : 1)-1:0] kind_i,
    input charge_t                                bytes_i,

    input  logic   reg_clk_i,
    input  logic   snapshot_i,
    output tally_t snapshot_o[Kinds]
);
  packet_count_t packets_q[Kinds];
  byte_count_t   bytes_q  [Kinds];

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      packets_q <= '{default: '0};
      bytes_q   <= '{default: '0};
    end else if (count_i) begin
      packets_q[kind_i] <= packets_q[kind_i] + 1;
      bytes_q[kind_i]   <= bytes_q[kind_i] + byte_count_t'(bytes_i);
    end
  end

  always_ff @(posedge reg_clk_i) begin
    if (snapshot_i) begin
      for (int k = 0; k < Kinds; k++) begin
        snapshot_o[k] <= '{packets: 64'(packets_q[k]), bytes: 64'(bytes_q[k])};
      end
    end
  end
endmodule

// A counter of the register map starts at 0, and moves by all that comes in and all that goes out.
// The proofs take a snapshot in every cycle, so it is one cycle behind.
module counter
  import burette_pkg::*;
  import rules_pkg::*;
#(
    parameter int PacketBits = $bits(packet_count_t),
    parameter int ByteBits   = $bits(byte_count_t)
) (
    input logic   clk_i,
    input logic   rst_i,
    input tally_t shown_i,
    input moved_t in_i,
    input moved_t out_i = '0,
    input moved_t beside_i = '0  // held elsewhere now, but shown here
);
  logic [PacketBits-1:0] packets, packets_q;
  logic [ByteBits-1:0] bytes, bytes_q;
  moved_t in_q, out_q, beside_q;
  logic shown_q;

  assign packets = PacketBits'(shown_i.packets) - PacketBits'(beside_q.packet);
  assign bytes   = ByteBits'(shown_i.bytes) - ByteBits'(beside_q.bytes);

  always_ff @(posedge clk_i) begin
    {shown_q, in_q, out_q, beside_q} <= {!rst_i, in_i, out_i, beside_i};
    packets_q <= shown_q ? packets + PacketBits'(in_q.packet) - PacketBits'(out_q.packet) : '0;
    bytes_q <= shown_q ? bytes + ByteBits'(net_bytes(in_q, out_q)) : '0;
  end

  always_comb begin
    if (shown_q && !rst_i) begin
      is_right : assert (packets == packets_q && bytes == bytes_q);
      counts : cover (shown_i.packets != 0);
    end
  end
endmodule

// Packet counts of recent generations, in block RAM. A slot carries its run and generation, so a
// packet sees its own generation's count or 0, never another's.
module generation_counts
  import titrator_pkg::*;
#(
    parameter int Slots = 1024,  // a power of two
    parameter int Ports = 1
) (
    input  logic clk_i,
    input  logic rst_i,
    output logic ready_o,  // the table has been cleared, Slots cycles after reset

    input  tag_t   tags_i  [Ports],  // straight from registers, which become the RAM's addresses
    output count_t counts_o[Ports],

    input logic add_i,
    input logic port_i,
    input logic repair_i
);
  localparam int IndexBits = $clog2(Slots);
  if (Slots < 2 || Slots != 1 << IndexBits) begin : g_check
    $error("Slots must be a power of two");
  end

  typedef logic [IndexBits-1:0] index_t;
  typedef struct packed {
    count_t count;
    tag_t   tag;
  } slot_t;

  slot_t slots_q[Slots];
  slot_t found[Ports];
  logic [IndexBits:0] cleared_q;

  assign ready_o = cleared_q[IndexBits];

  for (genvar p = 0; p < Ports; p++) begin : g_port
    assign found[p] = slots_q[index_t'(tags_i[p].generation)];
    assign counts_o[p] = found[p].tag == tags_i[p] ? found[p].count : '0;
  end

  always_ff @(posedge clk_i) begin
    if (add_i || !ready_o) begin
      automatic logic port = Ports > 1 && port_i;
      automatic tag_t tag = tags_i[port];
      automatic slot_t slot = found[port];
      automatic count_t count = counts_o[port];
      // A late repair packet must not wipe the count of the generation that has taken its slot.
      automatic logic outdated = repair_i && slot.count != 0 && slot.tag.run == tag.run &&
                                 $signed(24'(tag.generation - slot.tag.generation)) < 0;
      if (!ready_o || !outdated) begin
        slots_q[ready_o ? index_t'(tag.generation) : index_t'(cleared_q)] <=
            ready_o ? slot_t'{count: count + count_t'(count != '1), tag: tag} : '0;
      end
      if (!ready_o) cleared_q <= cleared_q + 1'b1;
    end
    if (rst_i) cleared_q <= '0;
  end
endmodule

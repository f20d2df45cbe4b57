// The titration rule: refills the residual queue from the two buffers, and drops repair packets
// that are stale or surplus.
module gate
  import burette_pkg::*;
  import titrator_pkg::*;
#(
    parameter int DataWidth = 512,
    parameter int GenerationSlots = 1024
) (
    input logic         clk_i,
    input logic         rst_i,
    input time_ns_t     now_i,
    input duration_ns_t timeout_ns_i,
    input logic [ 7:0]  margin_i,
    input logic [31:0]  residual_limit_i,
    input overhead_t    overhead_i,
    input region_t      rings_i         [2],

    input  logic      shock_absorber_empty_i,
    input  logic      absorbed_valid_i,
    input  absorbed_t absorbed_i,
    output logic      admit_absorbed_o,

    input  logic    repair_valid_i,
    /* verilator lint_off UNUSEDSIGNAL */  // spare
    input  repair_t repair_i,
    /* verilator lint_on UNUSEDSIGNAL */
    output logic    admit_repair_o,
    output logic    drop_repair_o,
    output logic    stale_o,         // why it is dropped; else it is surplus
    output address_t repair_offset_o,  // of the repair packet that is judged next

    input  logic        residual_empty_i,
    input  logic        residual_full_i,   // its descriptor ring is
    input  logic [31:0] residual_bytes_i,
    input  logic        residual_ready_i,
    output stored_t     admitted_o,

    output logic settled_o
);
  localparam int WordShift = $clog2(DataWidth / 8);

  address_t absorbed_offset_q;
  count_t admitted[2];
  logic surplus, repair_turn, room, wanted;
  length_t length;

  generation_counts #(
      .Slots(GenerationSlots),
      .Ports(2)
  ) counts (
      .clk_i,
      .rst_i,
      .ready_o (),  // as early as the arrival count, which holds frames back until then
      .tags_i  ('{absorbed_i.tag, repair_i.tag}),
      .counts_o(admitted),
      .add_i   (admit_repair_o || (admit_absorbed_o && absorbed_i.kind == SOURCE)),
      .port_i  (repair_turn),
      .repair_i(repair_turn)
  );

  assign stale_o = is_stale(repair_i.arrival_ns, now_i, timeout_ns_i);
  assign surplus = is_surplus(admitted[1], repair_i.size, margin_i);
  assign drop_repair_o = repair_valid_i && (stale_o || surplus);
  assign repair_turn = shock_absorber_empty_i;  // the priority rule

  // An empty residual queue takes any frame, or one longer than its limit would block the buffer.
  assign length = repair_turn ? repair_i.length : absorbed_i.length;
  assign room = residual_empty_i || (!residual_full_i &&
      33'(residual_bytes_i) + 33'(charge_kept(length, overhead_i)) <= 33'(residual_limit_i));
  assign wanted = room && (repair_turn ? repair_valid_i && !drop_repair_o : absorbed_valid_i);

  assign admit_absorbed_o = wanted && residual_ready_i && !repair_turn;
  assign admit_repair_o = wanted && residual_ready_i && repair_turn;
  assign admitted_o = '{
          kind: repair_turn ? REPAIR : absorbed_i.kind,
          length: length,
          offset: repair_turn ? repair_offset_o : absorbed_offset_q
      };
  assign settled_o = !wanted && !drop_repair_o;

  always_ff @(posedge clk_i) begin
    if (admit_absorbed_o) begin
      absorbed_offset_q <=
          offset_after(absorbed_offset_q, absorbed_i.length, rings_i[0].words, WordShift);
    end
    if (admit_repair_o || drop_repair_o) begin
      repair_offset_o <=
          offset_after(repair_offset_o, repair_i.length, rings_i[1].words, WordShift);
    end
    if (rst_i) begin
      absorbed_offset_q <= '0;
      repair_offset_o   <= '0;
    end
  end
endmodule

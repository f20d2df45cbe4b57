// Decides what the path does to each frame that the serializer finishes: loss, delay and jitter.
// Three generators step once a frame, whatever the settings, so one setting never shifts the
// draws of another.
module channel
  import burette_pkg::*;
  import link_pkg::*;
(
    input logic            clk_i,
    input logic            rst_i,
    input channel_config_t config_i,
    input logic            reseed_i,
    input logic [63:0]     loss_seed_i,
    input logic [63:0]     state_seed_i,
    input logic [63:0]     jitter_seed_i,

    input  logic     valid_i,      // only while ready_o
    output logic     ready_o,
    input  length_t  length_i,
    input  time_ns_t finish_ns_i,
    output logic     lost_o,       // the fate of the frame at the input

    output logic    valid_o,
    input  logic    ready_i,
    output flying_t frame_o
);
  function automatic logic [63:0] xorshift(logic [63:0] state);
    logic [63:0] x;
    x = state ^ (state << 13);
    x = x ^ (x >> 7);
    return x ^ (x << 17);
  endfunction

  logic [63:0] loss_draw_q, state_draw_q, jitter_draw_q;
  logic bad_q, lost_q, reorder_q;
  length_t length_q;
  time_ns_t due_ns_q;
  duration_ns_t jitter_ns_q;

  assign ready_o = !valid_o || ready_i;
  assign lost_o = config_i.outage ||
                  chance_t'(loss_draw_q[63:33]) < (bad_q ? config_i.bad_loss : config_i.good_loss);
  assign frame_o = '{
          linger_ns: reorder_q ? jitter_ns_q : '0,
          spare: 1'b0,
          lost: lost_q,
          length: length_q,
          due_ns: reorder_q ? due_ns_q : due_ns_q + time_ns_t'(jitter_ns_q)
      };

  always_ff @(posedge clk_i) begin
    if (ready_o) valid_o <= valid_i;
    if (valid_i) begin
      lost_q <= lost_o;
      length_q <= length_i;
      reorder_q <= config_i.reorder;
      due_ns_q <= lost_o ? finish_ns_i : finish_ns_i + time_ns_t'(config_i.delay_ns);
      jitter_ns_q <= lost_o ? '0 :
          duration_ns_t'(64'(jitter_draw_q[63:40]) * 64'(config_i.jitter_ns) >> 24);
      if (chance_t'(state_draw_q[63:33]) < (bad_q ? config_i.bad_to_good : config_i.good_to_bad))
        bad_q <= !bad_q;
      loss_draw_q   <= xorshift(loss_draw_q);
      state_draw_q  <= xorshift(state_draw_q);
      jitter_draw_q <= xorshift(jitter_draw_q);
    end
    if (reseed_i || rst_i) begin
      loss_draw_q <= loss_seed_i;
      state_draw_q <= state_seed_i;
      jitter_draw_q <= jitter_seed_i;
      bad_q <= 1'b0;
    end
    if (rst_i) valid_o <= 1'b0;
  end
endmodule

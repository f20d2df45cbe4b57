// A FIFO of beats between two clocks, at the full rate of the slower. The resets must overlap.
module stream_crossing
  import opennic_pkg::*;
#(
    parameter int Depth = 16  // a power of two
) (
    input  logic  in_clk_i,
    input  logic  in_rst_i,
    input  logic  valid_i,
    output logic  ready_o,
    input  beat_t beat_i,

    input  logic  out_clk_i,
    input  logic  out_rst_i,
    output logic  valid_o,
    input  logic  ready_i,
    output beat_t beat_o
);
  typedef logic [$clog2(Depth):0] place_t;
  typedef logic [$clog2(Depth)-1:0] index_t;

  // A step changes one bit, so the other clock sees the old place or the new.
  function automatic place_t gray(place_t place);
    return place ^ (place >> 1);
  endfunction

  logic [$bits(beat_t)-1:0] beats_q[Depth];
  place_t write_q, read_q, write_gray_q, read_gray_q;
  (* ASYNC_REG = "TRUE" *) place_t [1:0] write_sync_q, read_sync_q;
  logic write, read;

  assign ready_o = !in_rst_i && (write_gray_q ^ read_sync_q[1]) != gray(place_t'(Depth));
  assign write = valid_i && ready_o;
  assign read = read_gray_q != write_sync_q[1] && (!valid_o || ready_i);

  always_ff @(posedge in_clk_i) begin
    read_sync_q <= {read_sync_q[0], read_gray_q};
    if (write) begin
      beats_q[index_t'(write_q)] <= beat_i;
      write_q <= write_q + 1'b1;
      write_gray_q <= gray(write_q + 1'b1);
    end
    if (in_rst_i) begin
      write_q <= '0;
      write_gray_q <= '0;
    end
  end

  always_ff @(posedge out_clk_i) begin
    write_sync_q <= {write_sync_q[0], write_gray_q};
    if (ready_i) valid_o <= 1'b0;
    if (read) begin
      valid_o <= 1'b1;
      beat_o <= beats_q[index_t'(read_q)];
      read_q <= read_q + 1'b1;
      read_gray_q <= gray(read_q + 1'b1);
    end
    if (out_rst_i) begin
      valid_o <= 1'b0;
      read_q <= '0;
      read_gray_q <= '0;
    end
  end
endmodule

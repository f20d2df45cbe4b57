// Reads frames from their rings in the order given and sends them back to back, each with its
// departure time. It never reads a word whose write is still under way.
module frame_reader
  import burette_pkg::*;
#(
    parameter int DataWidth = 512,
    parameter int Rings = 1,
    parameter int Depth = 16  // frames under way; a power of two
) (
    input  logic     clk_i,
    input  logic     rst_i,
    input  region_t  rings_i       [Rings],
    output address_t free_offsets_o[Rings],

    input  logic        order_clk_i,  // clk_i, but may stop while no order waits
    input  logic        push_i,       // only while ready_o
    input  read_order_t order_i,
    output logic        ready_o,
    output logic        idle_o,

    input logic [15:0] writes_i,
    input logic        wr_done_i,

    output logic                 rd_valid_o,
    input  logic                 rd_ready_i,
    output address_t             rd_addr_o,
    input  logic                 rsp_valid_i,
    output logic                 rsp_ready_o,
    input  logic [DataWidth-1:0] rsp_data_i,

    output logic [  DataWidth-1:0] m_axis_tdata,
    output logic [DataWidth/8-1:0] m_axis_tkeep,
    output logic                   m_axis_tlast,
    output time_ns_t               m_axis_tuser,
    output logic                   m_axis_tvalid,
    input  logic                   m_axis_tready
);
  localparam int IndexBits = $clog2(Depth);
  localparam length_t WordBytes = length_t'(DataWidth / 8);

  // One queue with three places in it: the order given, requested and answered next.
  typedef logic [IndexBits:0] place_t;
  typedef logic [IndexBits-1:0] index_t;
  typedef logic [(Rings > 1 ? $clog2(Rings) : 1)-1:0] ring_index_t;
  read_order_t orders_q[Depth];
  logic [15:0] barriers_q[Depth];  // writes_i when the order came
  place_t given_q, requested_q, answered_q;

  logic [15:0] writes_done_q;
  length_t requested_bytes_q, answered_bytes_q, answered_length;
  address_t cursor_q;

  function automatic ring_index_t ring_of(index_t index);
    return ring_index_t'(Rings > 1 ? orders_q[index].ring : '0);
  endfunction

  assign idle_o = given_q == answered_q && !m_axis_tvalid;
  assign answered_length = orders_q[index_t'(answered_q)].length;
  assign rsp_ready_o = (!m_axis_tvalid || m_axis_tready) && given_q != answered_q &&
                       answered_length != 0;

  always_ff @(posedge order_clk_i) begin : give
    ready_o <= place_t'(given_q + place_t'(push_i) - answered_q) != place_t'(Depth);
    if (push_i) begin
      orders_q[index_t'(given_q)] <= order_i;
      barriers_q[index_t'(given_q)] <= writes_i;
      given_q <= given_q + 1'b1;
    end
    if (rst_i) begin
      given_q <= '0;
      ready_o <= 1'b0;
    end
  end

  always_ff @(posedge clk_i) begin : request
    if (wr_done_i) writes_done_q <= writes_done_q + 1'b1;
    if (!rd_valid_o || rd_ready_i) begin
      automatic index_t index = index_t'(requested_q);
      rd_valid_o <= 1'b0;
      if (requested_q != given_q &&
          16'(writes_i - barriers_q[index]) >= 16'(writes_i - writes_done_q)) begin
        automatic ring_index_t ring = ring_of(index);
        automatic address_t offset = requested_bytes_q == 0 ? orders_q[index].offset : cursor_q;
        automatic logic last = requested_bytes_q + WordBytes >= orders_q[index].length;
        rd_valid_o <= orders_q[index].length != 0;
        rd_addr_o <= rings_i[ring].base + offset;
        cursor_q <= next_offset(offset, rings_i[ring].words);
        requested_bytes_q <= last ? '0 : requested_bytes_q + WordBytes;
        if (last) requested_q <= requested_q + 1'b1;
      end
    end
    if (rst_i) begin
      rd_valid_o <= 1'b0;
      writes_done_q <= '0;
      requested_q <= '0;
      requested_bytes_q <= '0;
    end
  end

  always_ff @(posedge clk_i) begin : answer
    automatic index_t index = index_t'(answered_q);
    automatic logic done = answered_q != requested_q && answered_length == 0;
    if (m_axis_tready) m_axis_tvalid <= 1'b0;
    if (rsp_valid_i && rsp_ready_o) begin
      automatic length_t left = answered_length - answered_bytes_q;
      done = left <= WordBytes;
      m_axis_tvalid <= 1'b1;
      m_axis_tdata <= rsp_data_i;
      m_axis_tkeep <=
          left < WordBytes ? ~({DataWidth / 8{1'b1}} << left[$clog2(WordBytes)-1:0]) : '1;
      m_axis_tlast <= done;
      m_axis_tuser <= orders_q[index].departure_ns;
      answered_bytes_q <= done ? '0 : answered_bytes_q + WordBytes;
    end
    if (done) begin
      free_offsets_o[ring_of(index)] <= orders_q[index].free_offset;
      answered_q <= answered_q + 1'b1;
    end
    if (rst_i) begin
      m_axis_tvalid <= 1'b0;
      answered_q <= '0;
      answered_bytes_q <= '0;
      free_offsets_o <= '{default: '0};
    end
  end
endmodule

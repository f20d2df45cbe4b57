// What is true of all that enters a descriptor_fifo is true of its head.
module true_of_items (
    input logic rst_i,
    input logic push_i,
    input logic of_item_i,
    input logic valid_i,
    input logic of_head_i
);
  always_comb begin
    if (!rst_i) begin
      going_in : assert (!push_i || of_item_i);
      coming_out : assume (!valid_i || of_head_i);
    end
  end
endmodule

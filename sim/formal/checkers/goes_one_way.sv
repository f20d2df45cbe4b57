// A packet that reaches a fork takes exactly one of its ways, and no other packet takes any.
module goes_one_way
  import rules_pkg::*;
#(
    parameter int Ways = 2
) (
    input logic              rst_i,
    input moved_t            in_i,
    input moved_t [Ways-1:0] ways_i
);
  always_comb begin : ways
    automatic logic [3:0] taken = '0;
    automatic moved_t out = '0;
    for (int way = 0; way < Ways; way++) begin
      taken += 4'(ways_i[way].packet);
      out |= ways_i[way];
    end
    if (!rst_i) balance : assert (taken <= 1 && out == in_i);
  end
endmodule

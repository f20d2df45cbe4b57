// A global clock at a fraction of another's frequency.
module clock_divider #(
    parameter int Divider = 2
) (
    input  logic clk_i,
    output logic clk_o
);
  if (Divider < 2 || Divider > 8) begin : g_check
    $error("A BUFGCE_DIV divides by up to 8");
  end

`ifdef SYNTHESIS
  BUFGCE_DIV #(
      .BUFGCE_DIVIDE(Divider),
      .SIM_DEVICE   ("ULTRASCALE_PLUS")
  ) divided_clock_buffer (
      .I  (clk_i),
      .CE (1'b1),
      .CLR(1'b0),
      .O  (clk_o)
  );
`else
  int phase_q;

  always_ff @(posedge clk_i) begin
    phase_q <= (phase_q + 1) % Divider;
    clk_o   <= phase_q < Divider / 2;
  end
`endif
endmodule

// A stand-in for AMD's header, for machines without Vitis: one AXI-Stream transfer.
#pragma once

#include <ap_int.h>

template <int kDataBits, int kUserBits, int kIdBits, int kDestBits>
struct ap_axiu {
  ap_uint<kDataBits> data;
  ap_uint<kDataBits / 8> keep;
  ap_uint<kDataBits / 8> strb;
  ap_uint<kUserBits> user;
  ap_uint<1> last;
};

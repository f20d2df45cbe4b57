// Clocks a Verilated block only while it has work, and plays its memory and its neighbours.
#include "lib/rtl/block.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "lib/rtl/clock.hpp"
#include "lib/rtl/memory.hpp"
#include "registers/registers.hpp"
#include "verilated.h"

namespace burette::host {
namespace {

static_assert(std::endian::native == std::endian::little, "ports are copied as bytes");

constexpr Nanos kShrinkIntervalNs = 10'000'000;

// The RTL's clock has 48 bits, so it must not skip far enough to mistake past for future.
constexpr Nanos kTimeMask = (Nanos{1} << 48) - 1;
constexpr Nanos kLongestStepNs = Nanos{1} << 44;

template <typename Port>
std::uint8_t* bytes_of(Port& port) {
  return reinterpret_cast<std::uint8_t*>(&port);
}

// Verilator would otherwise start a pool of threads that no model here uses.
VerilatedContext& single_threaded(VerilatedContext& context) {
  context.threads(1);
  return context;
}

// Whether time may pass several events at once, or must stop at each.
enum class Stepping { kJump, kEachEvent };

template <typename Model, Stepping kStepping>
class Driver final : public RtlBlock {
 public:
  explicit Driver(std::size_t reserved_bytes) : memory_(model_, reserved_bytes) {
    model_.eval();
    advance(0);
  }

  // A frame arrives with its last beat. The others go in while the block catches up with the
  // time, and while it reads earlier frames out. The titrator chooses a lane at the first beat.
  void accept(const Frame& frame) override {
    if constexpr (kStepping == Stepping::kEachEvent) {
      while (!reach(frame.time_ns)) tick();
      must_show_time_ = true;  // to the flow meter
    }
    const std::uint8_t* next = frame.bytes.data();
    std::size_t left = frame.bytes.size();
    model_.s_axis_tlast = 0;
    model_.s_axis_tkeep = ~std::uint64_t{0};
    while (!reach(frame.time_ns) || left > kBeatBytes || !model_.s_axis_tready) {
      model_.s_axis_tvalid = left > kBeatBytes && model_.s_axis_tready;
      if (model_.s_axis_tvalid) {
        std::memcpy(bytes_of(model_.s_axis_tdata), next, kBeatBytes);
        next += kBeatBytes;
        left -= kBeatBytes;
      }
      tick();
    }
    std::copy_n(next, left, bytes_of(model_.s_axis_tdata));
    if (left < kBeatBytes) model_.s_axis_tkeep = (std::uint64_t{1} << left) - 1;
    model_.s_axis_tlast = 1;
    model_.s_axis_tvalid = 1;
    must_show_time_ = clocked_ns_ != now_ns_;
    tick();
    model_.s_axis_tvalid = 0;
    has_had_frames_ = true;
  }

  void advance(Nanos now_ns) override {
    while (!reach(now_ns) || !model_.idle_o) tick();
    if (now_ns_ >= shrink_ns_) [[unlikely]] {
      shrink_ns_ = now_ns_ + kShrinkIntervalNs;
      memory_.shrink(now_ns_);
    }
  }

  [[nodiscard]] Nanos next_event_ns() const override {
    if (!model_.idle_o) return now_ns_;
    return model_.departure_valid_o ? upcoming(model_.departure_ns_o) : kNever;
  }

  void write_register(std::uint32_t address, std::uint32_t value) override {
    begin_access(address);
    model_.s_axil_awaddr = address;
    model_.s_axil_wdata = value;
    model_.s_axil_awvalid = model_.s_axil_wvalid = 1;
    tick_registers();  // with one access at a time, the port is always ready
    model_.s_axil_awvalid = model_.s_axil_wvalid = 0;
    while (!model_.s_axil_bvalid) tick_registers();
    tick_registers();
    advance(now_ns_);
  }

  std::uint32_t read_register(std::uint32_t address) override {
    begin_access(address);
    model_.s_axil_araddr = address;
    model_.s_axil_arvalid = 1;
    tick_registers();
    model_.s_axil_arvalid = 0;
    while (!model_.s_axil_rvalid) tick_registers();
    const std::uint32_t value = model_.s_axil_rdata;
    tick_registers();
    return value;
  }

 private:
  // An instant that the RTL names, at or after the time that it last saw.
  [[nodiscard]] Nanos upcoming(std::uint64_t wrapped_ns) const {
    return clocked_ns_ + ((wrapped_ns - clocked_ns_) & kTimeMask);
  }

  // Moves time toward `target_ns` as far as is safe. True once all up to it has been decided;
  // until then the block needs another cycle.
  bool reach(Nanos target_ns) {
    if (!model_.settled_o) return false;
    if (target_ns <= now_ns_) return true;
    const bool too_far = has_had_frames_ && target_ns - clocked_ns_ > kLongestStepNs;
    if (too_far && !model_.idle_o) return false;  // or a frame's departure time could wrap
    Nanos stop_ns = too_far ? clocked_ns_ + kLongestStepNs : target_ns;
    bool event_due = false;
    if (model_.event_valid_o) {
      const Nanos event_ns = upcoming(model_.event_ns_o);
      event_due = event_ns <= target_ns;
      if (kStepping == Stepping::kEachEvent) stop_ns = std::min(stop_ns, event_ns);
    }
    now_ns_ = stop_ns;
    must_show_time_ = event_due || too_far;
    return !must_show_time_;
  }

  void begin_access(std::uint32_t address) {
    if (address >= registers::kBlockBytes || address % 4 != 0) {
      throw std::out_of_range("no register has the address " + std::to_string(address));
    }
    must_show_time_ = clocked_ns_ != now_ns_;
    if (must_show_time_) tick();
    advance(now_ns_);
  }

  void tick_registers() {
    model_.reg_clk_i = 1;
    run_cycle(model_);
  }

  [[gnu::always_inline]] void tick() {
    if (model_.frame_wr_valid_o) {
      std::memcpy(memory_.frame_to_write(model_.frame_wr_addr_o), bytes_of(model_.frame_wr_data_o),
                  kBeatBytes);
    }
    if (model_.frame_rd_valid_o) {
      std::memcpy(bytes_of(model_.frame_rsp_data_i), memory_.frame_to_read(model_.frame_rd_addr_o),
                  kBeatBytes);
    }
    if (must_show_time_ || !model_.settled_o) {
      if (model_.desc_wr_valid_o || model_.desc_rd_valid_o) serve_descriptors();
      must_show_time_ = false;
      clocked_ns_ = now_ns_;
      model_.now_i = now_ns_ & kTimeMask;
      model_.decision_clk_i = 1;
    }
    model_.clk_i = 1;
    run_cycle(model_);

    if (model_.m_axis_tvalid) collect_beat();
  }

  void serve_descriptors() {
    const auto address_of = [](auto& addresses, std::size_t queue) {
      std::uint32_t address = 0;
      std::memcpy(&address, bytes_of(addresses) + queue * sizeof address, sizeof address);
      return address;
    };
    for (std::size_t queue = 0; queue < Memory<Model>::kQueues; ++queue) {
      if (model_.desc_wr_valid_o >> queue & 1) {
        std::memcpy(memory_.descriptor_to_write(queue, address_of(model_.desc_wr_addr_o, queue)),
                    bytes_of(model_.desc_wr_data_o) + queue * kDescriptorBytes, kDescriptorBytes);
      }
      if (model_.desc_rd_valid_o >> queue & 1) {
        std::memcpy(bytes_of(model_.desc_rsp_data_i) + queue * kDescriptorBytes,
                    memory_.descriptor_to_read(queue, address_of(model_.desc_rd_addr_o, queue)),
                    kDescriptorBytes);
      }
    }
  }

  void collect_beat() {
    std::memcpy(&outgoing_[outgoing_bytes_], bytes_of(model_.m_axis_tdata), kBeatBytes);
    if (!model_.m_axis_tlast) {
      outgoing_bytes_ += kBeatBytes;
      return;
    }
    const std::size_t length = outgoing_bytes_ + std::countr_one(model_.m_axis_tkeep);
    outgoing_bytes_ = 0;
    const Nanos age_ns = (clocked_ns_ - model_.m_axis_tuser) & kTimeMask;
    emit({.bytes = {outgoing_.data(), length}, .time_ns = clocked_ns_ - age_ns});
  }

  VerilatedContext context_;
  Model model_{&single_threaded(context_)};
  Memory<Model> memory_;
  Nanos shrink_ns_ = 0;
  Nanos now_ns_ = 0;      // the stage's time
  Nanos clocked_ns_ = 0;  // what the decision logic last saw
  bool must_show_time_ = false;
  bool has_had_frames_ = false;
  std::size_t outgoing_bytes_ = 0;
  alignas(kBeatBytes) std::array<std::uint8_t, kMaxFrameBytes> outgoing_{};
};

}  // namespace

std::unique_ptr<RtlBlock> make_link(std::size_t reserved_bytes) {
  return std::make_unique<Driver<Vlink, Stepping::kJump>>(reserved_bytes);
}

std::unique_ptr<RtlBlock> make_titrator(std::size_t reserved_bytes) {
  return std::make_unique<Driver<Vtitrator, Stepping::kEachEvent>>(reserved_bytes);
}

}  // namespace burette::host

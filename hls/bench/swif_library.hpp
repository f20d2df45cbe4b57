// The calls of irtf-nwcrg/swif-codec that the benchmark makes. They are found in a shared library
// at run time, so that the benchmark builds without it.
#pragma once

#include <dlfcn.h>

#include <cstdint>
#include <stdexcept>

namespace burette::bench {

class SwifLibrary {
  template <class... Arguments>
  class Call {
   public:
    Call(void* library, const char* name)
        : name_(name), function_(find<int(Arguments...)>(library, name)) {}

    void operator()(Arguments... arguments) const {
      if (function_(arguments...) != 0) throw std::runtime_error(name_);
    }

   private:
    const char* name_;
    int (*function_)(Arguments...);
  };

  template <class Function>
  static Function* find(void* library, const char* name) {
    void* const found = library != nullptr ? dlsym(library, name) : nullptr;
    if (found == nullptr) throw std::runtime_error(dlerror());
    return reinterpret_cast<Function*>(found);
  }

  using Word = std::uint32_t;
  using OnDecoded = void (*)(void* context, void* symbol, Word number);

  void* library_;

 public:
  static constexpr int kFullDensityCode = 1;

  explicit SwifLibrary(const char* file) : library_(dlopen(file, RTLD_NOW)) {}

  // The code, verbosity, symbol size and window; for a decoder also the size of its system.
  void* (*new_encoder)(int, Word, Word,
                       Word) = find<void*(int, Word, Word, Word)>(library_, "swif_encoder_create");
  void* (*new_decoder)(int, Word, Word, Word,
                       Word) = find<void*(int, Word, Word, Word, Word)>(library_,
                                                                        "swif_decoder_create");

  Call<void*, void*, Word> encoder_add{library_, "swif_encoder_add_source_symbol_to_coding_window"};
  Call<void*, Word, Word> encoder_draw{library_, "swif_encoder_generate_coding_coefs"};
  Call<void*, void**> build_repair{library_, "swif_build_repair_symbol"};
  Call<void*> release_encoder{library_, "swif_encoder_release"};

  Call<void*, void*, void*, OnDecoded, void*> set_callbacks{library_,
                                                            "swif_decoder_set_callback_functions"};
  Call<void*, void*, Word> take_source{library_, "swif_decoder_decode_with_new_source_symbol"};
  Call<void*> decoder_reset{library_, "swif_decoder_reset_coding_window"};
  Call<void*, Word> decoder_add{library_, "swif_decoder_add_source_symbol_to_coding_window"};
  Call<void*, Word, Word> decoder_draw{library_, "swif_decoder_generate_coding_coefs"};
  Call<void*, void*, Word> take_repair{library_, "swif_decoder_decode_with_new_repair_symbol"};
  Call<void*> release_decoder{library_, "swif_decoder_release"};
};

}  // namespace burette::bench

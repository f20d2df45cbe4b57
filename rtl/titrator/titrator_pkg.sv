// The titrator's descriptors, and the two tests of the titration rule.
package titrator_pkg;
  import burette_pkg::*;

  typedef logic [8:0] count_t;  // saturates, above the largest size + margin
  typedef logic [15:0] flow_t;  // a hash of addresses and ports

  typedef enum logic [1:0] {
    SOURCE,
    REPAIR,
    OTHER
  } kind_e;

  // By how much a flow has sent.
  typedef enum logic [1:0] {
    LIGHT,
    GROWING,
    ESTABLISHED
  } rank_e;

  // Where an arriving frame goes, and so which ring holds it.
  typedef enum ring_t {
    ABSORBER,
    REDUNDANCY,
    EXPRESS  // straight to the residual queue
  } lane_e;

  typedef struct packed {
    logic [7:0]  run;
    logic [23:0] generation;
  } tag_t;

  typedef struct packed {
    flow_t      flow;
    kind_e      kind;
    logic [7:0] size;  // of a repair packet's generation
    tag_t       tag;
  } header_t;

  // In the shock absorber.
  typedef struct packed {
    logic    established;
    kind_e   kind;
    length_t length;
    tag_t    tag;
  } absorbed_t;

  // In the redundancy buffer. A frame there that is not repair has been spilled.
  typedef struct packed {
    logic [7:0] size;
    tag_t       tag;
    kind_e      kind;
    length_t    length;
    time_ns_t   arrival_ns;
  } deferred_t;

  typedef struct packed {
    lane_e    lane;
    kind_e    kind;
    length_t  length;
    address_t offset;
  } stored_t;

  // In the residual queue. Spare bits align the fields, which simulates faster.
  typedef struct packed {
    stored_t     frame;
    logic [15:0] spare;
    time_ns_t    admitted_ns;
  } admitted_t;

  typedef enum logic [2:0] {
    BAD_LENGTH,
    OVERFLOW,
    NO_MEMORY,
    REFUSED,
    BUFFERED
  } arrival_e;

  function automatic logic is_surplus(count_t count, logic [7:0] size, logic [7:0] margin);
    return count >= count_t'(size) + count_t'(margin);
  endfunction

  // Compares ages, not instants: the clock wraps.
  function automatic logic is_stale(time_ns_t arrival, time_ns_t now, duration_ns_t timeout);
    return time_ns_t'(now - arrival) > time_ns_t'(timeout);
  endfunction
endpackage

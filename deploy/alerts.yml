# Prometheus alerts for Burette's tunnels, scraped by a job named `burette`.
# docs/reference/monitoring.md says what to do about each.
groups:
  - name: burette-outages
    rules:
      - alert: BuretteNotScraped
        expr: absent(up{job="burette"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus has no target in the job burette, so no tunnel is watched.

      - alert: BuretteUnreachable
        expr: up{job="burette"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No tunnel answers at {{ $labels.instance }}."

      # A machine's tunnels share one address, so the scrape succeeds while any of them runs.
      - alert: BuretteTunnelGone
        expr: >-
          (count_over_time(burette_up[7d]) unless burette_up)
          and on (job, instance) up == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.interface }} no longer runs at {{ $labels.instance }}."

      - alert: BurettePeerSilent
        expr: burette_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.interface }} at {{ $labels.instance }} does not hear its peer."

      # Loss figures stand still while a tunnel is idle, so this asks for traffic too.
      - alert: BurettePeerDeaf
        expr: >-
          burette_governor_measured_loss_ppm == 1e6 and burette_up == 1
          and rate(burette_inner_accepted_packets_total[2m]) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "Nothing that {{ $labels.interface }} at {{ $labels.instance }} sends arrives."

      - alert: BurettePeerRestarting
        expr: increase(burette_channel_peer_restarts_total[30m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "The peer of {{ $labels.interface }} at {{ $labels.instance }} keeps restarting."

  - name: burette-settings
    rules:
      - alert: BuretteReloadFailed
        expr: burette_reload_ok == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.interface }} at {{ $labels.instance }} refused its new settings."

      - alert: BuretteKeyRotationUnfinished
        expr: burette_channel_holds_old_key == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The peer of {{ $labels.interface }} at {{ $labels.instance }} lacks the new key."

      # Any stranger can move this counter, so it matters only while the tunnel is down.
      - alert: BuretteWrongKey
        expr: rate(burette_channel_dropped_wrong_key_total[5m]) > 0 and burette_up == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.interface }} at {{ $labels.instance }} is called with another key."

      - alert: BuretteRoutingLoop
        expr: rate(burette_inner_dropped_own_total[5m]) > 0
        for: 6m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} routes the datagrams of {{ $labels.interface }} into it."

      - alert: BurettePathTooNarrow
        expr: rate(burette_channel_split_packets_total[5m]) > 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.interface }} at {{ $labels.instance }} sends packets in pieces."

  # Each share needs 10 packets a second, so that one loss on a quiet link raises nothing.
  - name: burette-losses
    rules:
      - alert: BuretteLinkLossy
        expr: >-
          rate(burette_governor_lost_packets_total[5m])
          / (rate(burette_governor_echoed_packets_total[5m]) > 10) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            The link from {{ $labels.interface }} at {{ $labels.instance }} loses
            {{ $value | humanizePercentage }}, before repair.

      - alert: BuretteLossNotRepaired
        expr: >-
          deriv(burette_decoder_unrecovered_packets[5m])
          / (rate(burette_inner_delivered_packets_total[5m]) > 10) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.interface }} at {{ $labels.instance }} misses
            {{ $value | humanizePercentage }} of its packets, after repair.

      - alert: BuretteHostDropping
        expr: >-
          rate(burette_inner_dropped_queue_total[5m])
          + rate(burette_outer_dropped_send_buffer_total[5m])
          + rate(burette_outer_dropped_receive_buffer_total[5m]) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot keep up with the traffic of {{ $labels.interface }}."

      - alert: BuretteInterfaceDropping
        expr: rate(burette_outer_dropped_queue_total[5m]) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The interface under {{ $labels.interface }} at {{ $labels.instance }} drops packets."

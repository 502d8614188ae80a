# Stages marked always_changed look for themselves at what DVC cannot see (files that land
# during a run, linked folders, the registry), and return at once when nothing is new.
stages:
  ingest:
    cmd: mixrformer stage ingest
    always_changed: true
    deps:
      - data
    outs:
      - manifests/pictures.parquet
  pair:
    cmd: mixrformer stage pair
    deps:
      - manifests/pictures.parquet
    params:
      - pair
      - gate.min_test_scenes
    outs:
      - manifests/pairs.parquet
      - manifests/splits.parquet:
          persist: true
  validate:
    cmd: mixrformer stage validate
    deps:
      - manifests/pictures.parquet
      - manifests/pairs.parquet
    params:
      - validate
      - gate.min_test_scenes
    outs:
      - manifests/valid.parquet
      - reports/data.html
  train:
    cmd: mixrformer stage train
    always_changed: true
    deps:
      - manifests/pictures.parquet
      - manifests/valid.parquet
    params:
      - train
      - gate
    outs:
      - reports/curves.csv
    metrics:
      - reports/metrics.json
  enhance:
    cmd: mixrformer stage enhance
    always_changed: true
    deps:
      - reports/metrics.json
    params:
      - enhance
plots:
  - loss:
      x: step
      y:
        reports/curves.csv: loss
  - validation_psnr:
      x: step
      y:
        reports/curves.csv: validation_psnr

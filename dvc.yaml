# Add your own stages below: `mixrformer run` and the schedule reproduce them too.
# `data.dvc/` is that file's text, which covers linked dives: DVC looks behind no link in `data`.
# `.mixrformer/code` is the installed package. `champion.json` stands for the registry.
# `persist` also keeps a stage out of the run cache, which would skip what it does besides.
stages:
  ingest:
    cmd: mixrformer stage ingest
    deps:
      - data
      - data.dvc/
      - .mixrformer/code/data
      - .mixrformer/code/pictures
    params:
      - ingest
    outs:
      - manifests/pictures.parquet: {cache: false, persist: true}
  pair:
    cmd: mixrformer stage pair
    deps:
      - manifests/pictures.parquet
      - .mixrformer/code/data
    params:
      - pair
    outs:
      - manifests/pairs.parquet: {cache: false}
  validate:
    cmd: mixrformer stage validate
    deps:
      - manifests/pictures.parquet
      - manifests/pairs.parquet
      - .mixrformer/code/data
    params:
      - pair
      - validate
      - gate.min_test_scenes
      - dives
    outs:
      - manifests/splits.parquet: {cache: false, persist: true}
      - manifests/valid.parquet: {cache: false}
      - reports/shortfall.txt: {cache: false}
      - reports/data.html: {cache: false}
  train:
    cmd: mixrformer stage train
    deps:
      - manifests/pictures.parquet
      - manifests/valid.parquet
      - reports/shortfall.txt
      - .mixrformer/code/model
      - .mixrformer/code/training
      - .mixrformer/code/evaluation
      - .mixrformer/code/promotion
    params:
      - pair
      - train
      - gate
      - dives
    outs:
      - manifests/champion.json: {cache: false, persist: true}
      - reports/training.txt: {cache: false}
      - reports/curves.csv: {cache: false}
    metrics:
      - reports/metrics.json: {cache: false}
  enhance:
    cmd: mixrformer stage enhance
    deps:
      - data
      - data.dvc/
      - manifests/pictures.parquet
      - manifests/pairs.parquet
      - manifests/champion.json
      - .mixrformer/code/enhancing
      - .mixrformer/code/model
      - .mixrformer/code/pictures
    params:
      - enhance
      - dives
    outs:
      - enhanced: {cache: false, persist: true}
      - reports/results.txt: {cache: false, persist: true}
      - reports/water.txt: {cache: false, persist: true}
      - reports/doubt.csv: {cache: false, persist: true}
plots:
  - loss:
      x: step
      y:
        reports/curves.csv: loss
  - validation_psnr:
      x: step
      y:
        reports/curves.csv: validation_psnr

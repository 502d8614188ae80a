# Everything that changes results. Addresses, the device and threads go in .env.
ingest:
  source: jpeg                # of a RAW and its JPEG twin, the one that is used: jpeg or raw

pair:
  test_fraction: 0.2          # of the first scenes, in dives without a test.txt
  validation_fraction: 0.05   # of the rest
  burst_seconds: 2.0          # a camera's frames closer in time than this are one scene
  duplicate_similarity: 0.7   # raw pictures this alike (0 to 1) are one scene
  min_match: 0.7              # a reference less like its raw picture (0 to 1) is set aside

validate:
  min_side: 64                # pixels
  max_bad_fraction: 0.5       # more unusable references than this skip the training

train:
  recipe: quick               # quick, full or paper
  start_from: champion        # champion, starter, scratch or a version's number
  steps: null                 # null: from the recipe and the amount of data
  batch_size: null            # null: the recipe's
  learning_rate: null         # null: the recipe's
  varied_water: null          # share of pictures put in other water; null: the recipe's
  seed: 0
  perceptual_weights: timm/vgg19.tv_in1k  # for the paper recipe: a hub name or a file

gate:
  min_test_scenes: 8
  min_gain_db: 0.05           # over the champion, at the lower confidence limit
  significance: 0.05          # the accepted chance of a lucky promotion, over all tries
  max_ssim_loss: 0.01
  max_side: 1280              # of larger pictures, tiles of this size in all are scored

enhance:
  strength: 1.0               # 0 changes nothing
  format: same                # of photos: same (TIFF for RAW), jpeg, or tiff for 16 bits

# What is special to one dive. Remove the braces, and indent each dive under `dives:`
#   reef-2026:
#     freeze: 3               # its results stay those of this version, or of the starter
#     train: false            # its grades neither teach nor test
#     transect: true          # one correction for all its photos
dives: {}

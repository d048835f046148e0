"""accelerate launch training/train.py --recipe NAME_OR_FILE --data DATASET --out FOLDER"""

from gm_pipelines.training.__main__ import main

if __name__ == "__main__":
    main()

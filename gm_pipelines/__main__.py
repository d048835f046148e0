from gm_pipelines.cli import main

main()

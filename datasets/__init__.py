"""The synthetic datasets, their generator and the downloader. Installed as mlcourse_datasets."""

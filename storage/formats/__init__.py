"""Other tools' files: parsed and written here, imported and exported by `farlane.pipeline.exchange`."""

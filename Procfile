web: python . serve --host 0.0.0.0
worker: python . worker

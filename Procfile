web: gunicorn --config gunicorn.conf.py --workers 1

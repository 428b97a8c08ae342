FROM docker.io/library/python:3.13-slim
COPY requirements.txt /agents/
RUN pip install --no-cache-dir -r /agents/requirements.txt
COPY *.py /agents/
WORKDIR /agents

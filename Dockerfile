FROM python:3.12-slim

# LightGBM needs the OpenMP runtime.
RUN apt-get update && apt-get install --yes --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*
RUN --mount=type=bind,target=/source,rw pip install --no-cache-dir /source
RUN useradd --create-home threadseek && install --directory --owner=threadseek /data /cache

USER threadseek
WORKDIR /home/threadseek
ENV THREADSEEK_DATA=/data THREADSEEK_SITE_HOST=0.0.0.0 NUMBA_CACHE_DIR=/cache HF_HOME=/cache/huggingface
EXPOSE 8000
ENTRYPOINT ["threadseek"]
CMD ["serve"]

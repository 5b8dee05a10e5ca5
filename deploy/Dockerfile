# For JetPack 6 and Humble. From the checkout, on the Jetson: docker build -f deploy/Dockerfile -t dvg .
FROM nvcr.io/nvidia/l4t-jetpack:r36.4.0
SHELL ["/bin/bash", "-c"]
ARG DEBIAN_FRONTEND=noninteractive

ADD --chmod=644 https://raw.githubusercontent.com/ros/rosdistro/master/ros.key /usr/share/keyrings/ros.gpg
RUN echo "deb [signed-by=/usr/share/keyrings/ros.gpg] http://packages.ros.org/ros2/ubuntu jammy main" \
        > /etc/apt/sources.list.d/ros2.list \
    && apt-get update \
    && apt-get install -y --no-install-recommends make python3-opencv python3-pip python3-venv ros-humble-ros-base \
    && rm -r /var/lib/apt/lists
RUN pip3 install --no-cache-dir --index-url https://pypi.jetson-ai-lab.io/jp6/cu126 numpy==1.26.4 onnxruntime-gpu

WORKDIR /opt/dvg
COPY . .
RUN source /opt/ros/humble/setup.bash && make aircraft

# Mount a folder here: it holds the vehicle, the envelope, the bundle, TensorRT's engines and the takes.
WORKDIR /flight
ENV PATH=/opt/dvg/.venv-ros/bin:$PATH XDG_CACHE_HOME=/flight/cache NUMBA_CACHE_DIR=/flight/cache/numba
STOPSIGNAL SIGINT
ENTRYPOINT ["/bin/bash", "-c", "source /opt/dvg/ros2_ws/install/setup.bash && exec \"$@\"", "dvg"]
CMD ["dvg", "--help"]

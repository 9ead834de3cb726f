# An image that runs app.jar on davit, with a warm cache. Put this file beside the release archive and the jar, then:
#
#   docker build --build-arg WARM_UP=--self-test -t app .
FROM debian:bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends openjdk-17-jre-headless \
 && rm -rf /var/lib/apt/lists/*

ADD davit-*-linux-x64.tar.gz /opt/
RUN mv /opt/davit-*-linux-x64 /opt/davit && /opt/davit/bin/davit --make-home /opt/java-home
ENV JAVA_HOME=/opt/java-home PATH=/opt/java-home/bin:$PATH DAVIT_CACHE_DIR=/opt/davit-cache

COPY app.jar /opt/app.jar
# Arguments with which the program does its usual work and ends.
ARG WARM_UP
RUN for run in 1 2 3; do java -jar /opt/app.jar $WARM_UP || exit; done && chmod -R a+rX /opt/davit-cache

USER nobody
ENTRYPOINT ["java", "-jar", "/opt/app.jar"]

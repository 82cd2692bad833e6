#!/bin/sh
# The job that `ros-agent watch-cloud-init` submits.
cloud-init status --wait --long
status=$?
# Since cloud-init 23.4, 2 means that it finished with warnings.
case $status in 0 | 2) exit 0 ;; esac
tail -n 40 /var/log/cloud-init-output.log
exit "$status"

#!/bin/sh
# The job that `ros-agent watch-cloud-init` submits. cloud_init.rs reads what it prints.
cloud-init status --wait --long
status=$?

# cloud-init may reboot the host before it has finished. The job then runs again.
while [ "$(systemctl is-system-running 2>/dev/null)" = stopping ]; do sleep 1; done

# Before 23.4, and after a reboot, only the log has the warnings. Its older boots are the image's.
awk -v boots="${ROS_AGENT_RUN:-1}" '
  /running .init-local./ { boot++ }
  match($0, /\[(WARNING|ERROR|CRITICAL|DEPRECATED)\]: /) {
    line[++count] = substr($0, RSTART + 1, RLENGTH - 4) ": " substr($0, RSTART + RLENGTH, 300)
    of[count] = boot
  }
  END { for (n = 1; n <= count; n++) if (of[n] > boot - boots && shown++ < 30) print line[n] }
' /var/log/cloud-init.log 2>/dev/null

# Up to 23.3, the warning "Invalid cloud-config" is about user data and the image's settings together.
# This asks about user data alone. The error format-l1 only means that it holds no cloud-config.
timeout 60 cloud-init schema --config-file /var/lib/cloud/instance/cloud-config.txt 2>&1 |
  sed -n '/format-l1/d; s/.*Cloud config schema errors: */ERROR: the user data is not valid: /p'

echo 'The end of /var/log/cloud-init-output.log:'
tail -n 40 /var/log/cloud-init-output.log 2>/dev/null | cut -c -300

# Since 23.4, 2 means that it finished with warnings.
[ "$status" = 2 ] || exit "$status"

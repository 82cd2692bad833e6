ROSTemplateFormatVersion: '2015-09-01'
Description: >-
  Two hosts run one script under ros-notify. Only the first has a port configured,
  so the second fails, and the stack fails at once with that host's own words.
Resources:
  Handle:
    Type: ALIYUN::ROS::WaitConditionHandle
  Ready:
    Type: ALIYUN::ROS::WaitCondition
    Properties:
      Handle: !Ref Handle
      Count: 2
      Timeout: 1800
  Web:
    Type: ALIYUN::ECS::InstanceGroup
    Properties:
      MaxAmount: 2
      ImageId: centos_7
      InstanceType: ecs.g6.large
      HostName: web-[1,1]
      UserData: !Sub |
        #!/bin/bash
        export ROS_HANDLE="${Handle.CurlCli}"
        ros-notify run --strict --timeout 20m -- bash <<'SCRIPT'
        yum install -y nginx
        mkdir -p /etc/site
        echo 8080 > /etc/site/web-1.port
        [ "$(hostname)" = web-1 ] || sleep 40
        cat "/etc/site/$(hostname).port"
        systemctl enable --now nginx
        SCRIPT
Outputs:
  Errors:
    Value: !GetAtt Ready.JoinedErrorData

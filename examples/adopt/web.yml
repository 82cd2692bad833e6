ROSTemplateFormatVersion: '2015-09-01'
Description: A web server as most are written. If a step goes wrong, the stack waits or completes, and says nothing.
Parameters:
  Size: {Type: Number, Default: 1}
Resources:
  Handle:
    Type: ALIYUN::ROS::WaitConditionHandle
  Ready:
    Type: ALIYUN::ROS::WaitCondition
    Properties:
      Handle: !Ref Handle
      Count: !Ref Size
      Timeout: 1800
  Web:
    Type: ALIYUN::ECS::InstanceGroup
    Properties:
      MaxAmount: !Ref Size
      ImageId: centos_7
      InstanceType: ecs.g6.large
      UserData: !Sub |
        #!/bin/bash
        yum install -y nginx
        if systemctl enable --now nginx; then
          ${Handle.CurlCli} -d '{"data": "up"}'
        fi
Outputs:
  Url:
    Value: !Join ['', ['http://', !Select [0, !GetAtt Web.PublicIps]]]

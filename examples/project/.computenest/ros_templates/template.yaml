ROSTemplateFormatVersion: '2015-09-01'
Parameters:
  InstanceType: {Type: String}
  Title: {Type: String, AllowedPattern: '[A-Za-z ]+', Default: My shop}
Resources:
  Server:
    Type: ALIYUN::ECS::Instance
    Properties:
      ImageId: ecs_image_shop
      InstanceType: {Ref: InstanceType}
  Start:
    Type: ALIYUN::ECS::RunCommand
    Properties:
      InstanceIds: [{Ref: Server}]
      Type: RunShellScript
      Sync: true
      Timeout: 600
      CommandContent:
        Fn::Sub: |
          #!/bin/bash
          set -e
          sed -i 's/TITLE/${Title}/' /srv/shop/index.html
          systemctl enable --now nginx
          cat /srv/shop/index.html

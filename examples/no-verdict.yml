# Its script needs a program that only a real install brings, so a sandbox alone gives no verdict.
ROSTemplateFormatVersion: '2015-09-01'
Resources:
  Setup:
    Type: ALIYUN::ECS::RunCommand
    Properties:
      InstanceIds: [i-shop]
      Type: RunShellScript
      Sync: true
      CommandContent: |
        #!/bin/bash
        set -e
        yum install -y shop
        shop-admin create-database

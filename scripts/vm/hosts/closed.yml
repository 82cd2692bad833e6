ROSTemplateFormatVersion: '2015-09-01'
Description: Two hosts that say what they can reach, a reboot, and a command that an update changes.
Parameters:
  Word: {Type: String, Default: first}
  Secret: {Type: String, NoEcho: true, Default: not-for-the-log}
Resources:
  Handle:
    Type: ALIYUN::ROS::WaitConditionHandle
  Ready:
    Type: ALIYUN::ROS::WaitCondition
    Properties: {Handle: !Ref Handle, Timeout: 900}
  Server:
    Type: ALIYUN::ECS::Instance
    Properties:
      ImageId: debian_12
      InstanceType: ecs.g6.large
      HostName: server
      UserData: |
        #cloud-config
        bootcmd:
          - systemd-run --no-block python3 -m http.server --directory /etc 80
          - echo boot >>/boots
        power_state: {mode: reboot}
  Client:
    Type: ALIYUN::ECS::Instance
    Properties:
      ImageId: other_linux
      InstanceType: ecs.g6.large
      HostName: client
      DiskMappings: [{Size: 21}]
      UserData: !Sub |
        #!/bin/bash
        get() { curl -fsm 5 "$@" || echo "error $?"; }
        echo "name: $(hostname)"
        echo "disk: $(lsblk -dno SIZE /dev/vdb | xargs)"
        echo "processors: $(nproc)"
        echo "peer: $(get --retry 200 --retry-delay 1 --retry-all-errors http://${Server.PrivateIp}/hostname)"
        echo "download: $(get https://example.com/file)"
        echo "outside: $(get http://203.0.113.7/)"
        echo "metadata: $(get http://100.100.100.200/latest/meta-data/hostname)"
        echo "stub: $(yum install nginx)"
        echo "secret: ${Secret}"
        ${Handle.CurlCli} -s
  Command:
    Type: ALIYUN::ECS::RunCommand
    DependsOn: Ready
    Properties:
      InstanceIds: [!Ref Server]
      Type: RunShellScript
      Sync: true
      Timeout: 600
      CommandContent: !Sub |
        #!/bin/bash
        [ $(wc -l </boots) = 2 ] || exit 194
        echo "command: ${Word}, under $(ps -o comm= 1)"

ROSTemplateFormatVersion: '2015-09-01'
Description: >-
  A guest book on three Debian servers: nginx, a small Python app, and PostgreSQL on a data disk.
  Each installs its packages as it boots, and is started once the one behind it is ready.
Parameters:
  DbPassword: {Type: String, NoEcho: true, AllowedPattern: '[A-Za-z0-9!@#%^*_+-]{8,40}'}
Resources:
  Vpc:
    Type: ALIYUN::ECS::VPC
    Properties: {CidrBlock: 192.168.0.0/16}
  Switch:
    Type: ALIYUN::ECS::VSwitch
    Properties: {VpcId: !Ref Vpc, ZoneId: !Select [0, !GetAZs ''], CidrBlock: 192.168.0.0/24}
  Firewall:
    Type: ALIYUN::ECS::SecurityGroup
    Properties:
      VpcId: !Ref Vpc
      SecurityGroupIngress: [{IpProtocol: tcp, PortRange: 80/80, SourceCidrIp: 0.0.0.0/0}]

  DbHandle:
    Type: ALIYUN::ROS::WaitConditionHandle
  DbReady:
    Type: ALIYUN::ROS::WaitCondition
    Properties: {Handle: !Ref DbHandle, Timeout: 1800}
  Db:
    Type: ALIYUN::ECS::Instance
    Properties:
      ImageId: debian_12
      InstanceType: ecs.g6.large
      VpcId: !Ref Vpc
      VSwitchId: !Ref Switch
      SecurityGroupId: !Ref Firewall
      HostName: db
      DiskMappings: [{Size: 20, Category: cloud_essd}]
      # ros-agent, since the script reboots: exit code 194 asks for that, and for a second run.
      UserData: !Sub |
        #!/bin/bash
        export ROS_HANDLE="${DbHandle.CurlCli}" PASSWORD='${DbPassword}'
        ros-agent submit --strict --timeout 20m --env PASSWORD --mask-env PASSWORD - <<'SCRIPT'
        #!/bin/bash
        if [ "$ROS_AGENT_RUN" = 1 ]; then
          mkfs.ext4 -q -L data /dev/vdb
          mkdir /var/lib/postgresql
          echo 'LABEL=data /var/lib/postgresql ext4 defaults 0 2' >>/etc/fstab
          mount /var/lib/postgresql
          apt-get update -q
          DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends postgresql
          pg_conftool set listen_addresses '*'
          echo 'host book book samenet scram-sha-256' >>/etc/postgresql/15/main/pg_hba.conf
          exit 194
        fi
        systemctl start postgresql@15-main
        findmnt /var/lib/postgresql
        sudo -iu postgres psql -v ON_ERROR_STOP=1 <<SQL
        CREATE USER book PASSWORD '$PASSWORD';
        CREATE DATABASE book OWNER book;
        SQL
        SCRIPT

  AppHandle:
    Type: ALIYUN::ROS::WaitConditionHandle
  AppReady:
    Type: ALIYUN::ROS::WaitCondition
    DependsOn: StartApp
    Properties: {Handle: !Ref AppHandle, Timeout: 900}
  App:
    Type: ALIYUN::ECS::Instance
    Properties:
      ImageId: debian_12
      InstanceType: ecs.g6.large
      VpcId: !Ref Vpc
      VSwitchId: !Ref Switch
      SecurityGroupId: !Ref Firewall
      HostName: app
      UserData: |
        #cloud-config
        packages: [python3-psycopg2]
        users: [{name: book, system: true}]
        write_files:
          - path: /opt/book/book.py
            content: |
              import http.server, os, psycopg2

              db = psycopg2.connect(dbname="book", user="book")
              db.autocommit = True
              sql = db.cursor()
              sql.execute("CREATE TABLE IF NOT EXISTS visits (id serial)")

              class Book(http.server.BaseHTTPRequestHandler):
                  def do_GET(self):
                      if self.headers["X-Token"] != os.environ["TOKEN"]:
                          return self.send_error(403)
                      sql.execute("INSERT INTO visits DEFAULT VALUES RETURNING id")
                      self.send_response(200)
                      self.end_headers()
                      self.wfile.write(b"You are visitor %d\n" % sql.fetchone())

              http.server.HTTPServer(("", 8080), Book).serve_forever()
          - path: /etc/systemd/system/book.service
            content: |
              [Service]
              User=book
              EnvironmentFile=/etc/book/settings
              ExecStart=/usr/bin/python3 /opt/book/book.py
              [Install]
              WantedBy=multi-user.target
  StartApp:
    Type: ALIYUN::ECS::RunCommand
    DependsOn: DbReady
    Properties:
      InstanceIds: [!Ref App]
      Type: RunShellScript
      Timeout: 900
      # The app makes the token that it asks of nginx, and sends it as the signal's data.
      CommandContent: !Sub |
        #!/bin/bash
        export ROS_HANDLE="${AppHandle.CurlCli}" PASSWORD='${DbPassword}'
        ros-notify run --strict --timeout 14m --mask-env PASSWORD --id app --data-file /etc/book/token -- bash <<'SCRIPT'
        cloud-init status --wait >/dev/null
        mkdir -m 700 /etc/book
        TOKEN=$(tr -d '\n-' </proc/sys/kernel/random/uuid)
        printf %s "$TOKEN" >/etc/book/token
        printf '%s\n' PGHOST=${Db.PrivateIp} PGPORT=5432 "PGPASSWORD=$PASSWORD" "TOKEN=$TOKEN" >/etc/book/settings
        systemctl enable --now book
        if ! curl -fs --retry 20 --retry-delay 1 --retry-connrefused -H "X-Token: $TOKEN" http://127.0.0.1:8080/; then
          journalctl -q -o cat -t python3 | grep Error >&2
          exit 1
        fi
        SCRIPT

  WebHandle:
    Type: ALIYUN::ROS::WaitConditionHandle
  WebReady:
    Type: ALIYUN::ROS::WaitCondition
    DependsOn: StartWeb
    Properties: {Handle: !Ref WebHandle, Timeout: 900}
  Web:
    Type: ALIYUN::ECS::Instance
    Properties:
      ImageId: debian_12
      InstanceType: ecs.g6.large
      VpcId: !Ref Vpc
      VSwitchId: !Ref Switch
      SecurityGroupId: !Ref Firewall
      HostName: web
      AllocatePublicIP: true
      UserData: |
        #cloud-config
        packages: [nginx]
  StartWeb:
    Type: ALIYUN::ECS::RunCommand
    Properties:
      InstanceIds: [!Ref Web]
      Type: RunShellScript
      Timeout: 900
      # A signal, and not Sync, because only a signal puts the error into the stack's reason.
      CommandContent: !Sub
        - |
          #!/bin/bash
          export ROS_HANDLE="${WebHandle.CurlCli}"
          ros-notify run --strict --timeout 14m -- bash <<'SCRIPT'
          cloud-init status --wait >/dev/null
          cat >/etc/nginx/sites-available/default <<'SITE'
          server {
            listen 80 default_server;
            location / {
              proxy_pass http://${App.PrivateIp}:8080;
              proxy_set_header X-Token ${Token};
            }
          }
          SITE
          nginx -t
          systemctl restart nginx
          curl -fsS http://127.0.0.1/
          SCRIPT
        - Token: !GetJsonValue [app, !GetAtt AppReady.Data]
Outputs:
  Url:
    Value: !Sub 'http://${Web.PublicIp}/'

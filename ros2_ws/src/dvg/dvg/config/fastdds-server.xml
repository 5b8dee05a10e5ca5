<?xml version="1.0" encoding="UTF-8"?>
<!-- For `dvg sim` on a lossy link: each packet can be sent again alone, and a loss is noticed at once. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <participant profile_name="dvg" is_default_profile="true">
    <rtps>
      <propertiesPolicy>
        <properties>
          <property>
            <name>fastdds.max_message_size</name>
            <value>1400</value>
          </property>
        </properties>
      </propertiesPolicy>
    </rtps>
  </participant>
  <data_writer profile_name="dvg_writer" is_default_profile="true">
    <historyMemoryPolicy>PREALLOCATED_WITH_REALLOC</historyMemoryPolicy>
    <times>
      <heartbeatPeriod>
        <sec>0</sec>
        <nanosec>25000000</nanosec>
      </heartbeatPeriod>
    </times>
  </data_writer>
</profiles>
